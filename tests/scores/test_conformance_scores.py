import andrey_core as ac
from andrey_core.testing import score_conformance_tests


class BasisOnCategories(ac.BasisBIC):
    kinds = ("categorical",)


test_linear = score_conformance_tests("linear")
test_basis = score_conformance_tests("basis")
test_basis_on_categories = score_conformance_tests(BasisOnCategories)
