COMPONENTS = {
    "kernel": "kernel:KernelRidge",
    "neighbours": "neighbours:NeighbourVotes",
    "forest": "forest:Forest",
    "boosting": "boosting:Boosting",
    "bayes": "bayes:Bayes",
    "linear": "linear:Ridge",
    "svm": "svm:LinearSVM",
    "infomax": "infomax:Infomax",
    "network": "network:Network",
    "self-training": "self_training:SelfTraining",
    "linked-labels": "linked_labels:LinkedLabels",
}
