"""AND, OR and XOR, which the paper leaves to future work."""

import math

from tsetlinkit._reproduce.findings import Finding, Section, Verdict
from tsetlinkit.theory import Chain, Experiment, Problem

_GATES = ("and", "or", "xor")
_MACHINES = {"one clause": (1, None), "two clauses, T = 1": (2, 1)}


def gates() -> Section:
    findings = []
    table = [("gate", "machine", "N", "absorbing states", "mean samples", "long-run accuracy")]
    for gate in _GATES:
        summaries = []
        for name, (n_clauses, T) in _MACHINES.items():
            for n in (1, 2):
                chain = Chain(
                    Experiment(Problem.gate(gate), s=4, n_states=n, n_clauses=n_clauses, T=T)
                )
                time, accuracy = (
                    chain.absorption().mean_samples,
                    chain.stationary().accuracy(empty_fires=True),
                )
                count = len(chain.absorbing_states())
                table.append(
                    (gate.upper(), name, str(n), str(count), f"{time:.4f}", f"{accuracy:.6f}")
                )
            end = (
                f"ends after {time:.1f} samples on average" if math.isfinite(time) else "never ends"
            )
            summaries.append(f"With {name}, learning {end}, at accuracy {accuracy:.3f}.")
        claim = f"Left open: {gate.upper()} of two bits (here without noise, s = 4, N = 2)."
        findings.append(Finding(claim, " ".join(summaries), Verdict.MEASURED))
    return Section("Past the paper: two bits", tuple(findings), tuple(table))
