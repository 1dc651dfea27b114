"""Every name that a plugin or the workbench may take from the core, by module.

What a plugin may import is a promise to outside authors, so the manual must list it too.
"""


def _names(**modules):
    return {
        (f"andrey_core.{module.replace('__', '.')}".removesuffix(".top"), name)
        for module, names in modules.items()
        for name in names.split()
    }


PLUGINS = _names(
    top="""AndreyError Answers Asker BasisBIC BudgetError ByteCache CITest CheckpointError Comparer
        Comparison Covariance DataWarning FisherZ Given Graph InputError Knowledge Label LinearBIC
        PartialCorrelationTest PluginError Queries Registration RegressionStage Result
        SampleSizeWarning Score Speedups Stability StatisticTest Status Table UntestableError
        as_table available_scores available_tests cdnod fci ges gfci hookimpl kernel load make_score
        make_test pc stability summing_kernel tie_ranks""",
    errors="require_choice require_flag require_int",
    jit="inline_kernel kernel plain_kernel signed summing_kernel unsigned",
    simd="convert distance filled largest loader maximum minimum multiply_add smallest store total",
    threads="serial_blas spans stop_if_interrupted thread_map usable_threads",
    data="""Array Floats Ints aligned cupy gpu_fault namespace normal_score_table on_host
        order_and_ranks rank_by requested_backend""",
    regression="""BATCH Fit Fits gaussian_factor inner is_linear_function over_samples subtract
        three_cumulant_tail""",
    citest__outliers="inliers on_inliers",
)

# It is released together with the core, so these need no such promise.
WORKBENCH = PLUGINS | _names(
    errors="listing require_known",
    hookspecs="PROTOCOL",
    registry="find_test",
    data__arrays="Bools Floats Ints",
    data__findings__screening="Finding copied_columns screen_table",
    data__findings__symptoms="heavy_tails",
    data__matrices="holds_covariances",
    data__ordering="follows_order",
    citest__screening="is_monotone",
    graph__formats="csv_text dot_arrows dot_label",
    result__atomic="write_atomically",
    result__wording="CLAIMS rule_name",
)
