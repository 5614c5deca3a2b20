"""Registers the built-in samplers of training negatives."""

from mdabench import Parameter, SamplerSpec, hookimpl
from mdabench_plugins.citations import CITATIONS


@hookimpl
def mdabench_samplers() -> list[SamplerSpec]:
    return [
        SamplerSpec("uniform", "Any zero, with equal probability", "mdabench_plugins.samplers.uniform:Uniform"),
        SamplerSpec(
            "distance",
            "Zeros that lie far from the links in similarity space",
            "mdabench_plugins.samplers.distance:Distance",
            citations=(CITATIONS["mgcnss"],),
        ),
        SamplerSpec(
            "kmeans",
            "Equally many zeros from each k-means cluster",
            "mdabench_plugins.samplers.kmeans:KMeans",
            citations=(CITATIONS["abmda"],),
            parameters=(Parameter("clusters", 23, "Number of clusters", low=1, high=1000),),
        ),
    ]
