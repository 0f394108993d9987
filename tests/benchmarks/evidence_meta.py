"""python -m tests.benchmarks.evidence_meta: the bias and coverage of `meta` under each kind of weights."""

import scedcore

#: For each effect size: the generator, the effect, and the variance of the errors, on the generator's scale.
OUTCOMES = {
    "lrr": ("counts", 0.5, 0.1),
    "lor": ("percentages", 1.0, 0.3),
    "nap": ("normal", 1.0, 1.0),
    "smd": ("normal", 1.0, 1.0),
    "bc_smd": ("normal", 1.0, 1.0),
}


def reviews(index, replicates, **changes):
    generator, effect, variance = OUTCOMES[index]
    conditions = {"clusters": [10, 40], "cases": 3, "sessions": [[12, 18, 24]], "effect": effect}
    conditions |= {"residual_variance": variance, "autocorrelation": [0, 0.4], "between_variance": variance / 4}
    conditions |= {"baseline_cluster_variance": variance, "effect_cluster_variance": variance / 4, **changes}
    spec = {
        "seed": 18,
        "simulate": {"generator": generator, "replicates": replicates, "conditions": conditions},
        "design": {"type": "phase", "sequence": "AB", "min_length": 5},
        "analyses": [{"method": "meta", "effect_size": index, "cluster": "study"}],
    }
    return scedcore.simulate(spec, workers=1).frame


def main():
    print("| Effect size | Weights | Bias, % | Coverage, 10 studies | Coverage, 40 studies |\n|---|---|---|---|---|")
    for index in OUTCOMES:
        default = scedcore.component("method", "meta", effect_size=index, cluster="study").weights
        found = reviews(index, 2000, **{"meta.weights": ["inverse_variance", "equal"]})
        for weights, own in found.groupby("meta.weights"):
            bias = f"{100 * own['relative_bias'].min():.1f} to {100 * own['relative_bias'].max():.1f}"
            coverage = " | ".join(f"{least:.3f}" for least in own.groupby("clusters")["coverage"].min())
            print(f"| `{index}` | {weights}{' (default)' * (weights == default)} | {bias} | {coverage} |", flush=True)


if __name__ == "__main__":
    main()
