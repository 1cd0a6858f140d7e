"""Finding the rules of a rule model: machines propose, a penalised fit chooses and weighs."""

from threadpoolctl import threadpool_limits

from tsetlinkit._search.few import few_rules
from tsetlinkit._search.many import many_rules
from tsetlinkit._search.problem import Fit, Problem


def find_rules(problem: Problem, max_rules: int | None) -> Fit:
    if (problem.loss.targets == problem.loss.targets[:, :1]).all():
        return problem.constant()
    with threadpool_limits(1, "blas"):  # the matrices are small, and threads would reorder sums
        return many_rules(problem) if max_rules is None else few_rules(problem, int(max_rules))
