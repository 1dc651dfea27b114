"""Causal discovery with pluggable conditional-independence tests."""

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.fisherz import FisherZ
from andrey_core.citest.fisherz.partial_correlation import PartialCorrelationTest
from andrey_core.citest.making import make_test
from andrey_core.citest.queries import Answers, Given, Queries, Status
from andrey_core.citest.speedups import Speedups
from andrey_core.citest.statistic import Comparer, Comparison, StatisticTest
from andrey_core.data.cache import ByteCache
from andrey_core.data.canonical import tie_ranks
from andrey_core.data.covariance import Covariance
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import (
    AndreyError,
    BudgetError,
    CheckpointError,
    DataWarning,
    InputError,
    PluginError,
    SampleSizeWarning,
    UntestableError,
)
from andrey_core.graph.graph import Graph
from andrey_core.graph.knowledge import Knowledge
from andrey_core.hookspecs import Registration, hookimpl
from andrey_core.jit import kernel, summing_kernel
from andrey_core.registry import available_scores, available_tests
from andrey_core.regression import RegressionStage
from andrey_core.result.result import Result, load
from andrey_core.result.stability import Stability
from andrey_core.scores.bic import BasisBIC, LinearBIC
from andrey_core.scores.contract import Score
from andrey_core.scores.making import make_score
from andrey_core.search.cdnod import cdnod
from andrey_core.search.fci import fci
from andrey_core.search.ges import ges
from andrey_core.search.gfci import gfci
from andrey_core.search.pc import pc
from andrey_core.search.subsampling import stability

__all__ = [
    "AndreyError",
    "Answers",
    "Asker",
    "BasisBIC",
    "BudgetError",
    "ByteCache",
    "CITest",
    "CheckpointError",
    "Comparer",
    "Comparison",
    "Covariance",
    "DataWarning",
    "FisherZ",
    "Given",
    "Graph",
    "InputError",
    "Knowledge",
    "Label",
    "LinearBIC",
    "PartialCorrelationTest",
    "PluginError",
    "Queries",
    "Registration",
    "RegressionStage",
    "Result",
    "SampleSizeWarning",
    "Score",
    "Speedups",
    "Stability",
    "StatisticTest",
    "Status",
    "Table",
    "UntestableError",
    "as_table",
    "available_scores",
    "available_tests",
    "cdnod",
    "fci",
    "ges",
    "gfci",
    "hookimpl",
    "kernel",
    "load",
    "make_score",
    "make_test",
    "pc",
    "stability",
    "summing_kernel",
    "tie_ranks",
]
