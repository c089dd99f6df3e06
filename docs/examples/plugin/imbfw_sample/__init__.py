"""Names the components. Each module is imported when a pipeline first uses it, so that tables need no torch."""

import imbfw


@imbfw.hookimpl
def imbfw_register(registry):
    registry.add("dataset", "rings", "imbfw_sample.tables:Rings")
    registry.add("sampler", "square-root", "imbfw_sample.tables:SquareRoot")
    registry.add("voter", "trusted", "imbfw_sample.tables:Trusted")
    registry.add("reduction", "relative", "imbfw_sample.tables:Relative")
    registry.add("decision", "budget", "imbfw_sample.tables:Budget")
    registry.add("backbone", "skip-gcn", "imbfw_sample.networks:SkipGCN")
    registry.add("loss", "margin", "imbfw_sample.networks:Margin")
    registry.add("expert", "centroids", "imbfw_sample.centroids:Centroids")
    registry.add("representation", "radius", "imbfw_sample.centroids:Radius")
