COMPONENTS = {
    "local-scaling": "rescaling:LocalScaling",
    "nicdm": "rescaling:NICDM",
    "csls": "rescaling:CSLS",
    "mutual-proximity": "proximity:MutualProximity",
    "mutual-proximity-empirical": "proximity:EmpiricalMutualProximity",
    "dissim-local": "rescaling:DisSimLocal",
    "shared-neighbours": "shared:SharedNeighbours",
    "simhub": "shared:Simhub",
}
