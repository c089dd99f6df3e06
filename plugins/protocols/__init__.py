COMPONENTS = {
    "holdout": "holdout:Holdout",
    "cross-validation": "cross_validation:CrossValidation",
    "given": "given:Given",
    "step": "step:Step",
    "long-tail": "long_tail:LongTail",
    "dr-gcn": "dr_gcn:DRGCNSplit",
}
