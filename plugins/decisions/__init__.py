COMPONENTS = {
    "most-likely": "plain:MostLikely",
    "macro-f1": "balance:MacroF1",
    "balanced": "balance:Balanced",
    "precision": "thresholds:Precision",
    "recall": "recall:Recall",
    "false-alarms": "thresholds:FalseAlarms",
    "costs": "plain:Costs",
}
