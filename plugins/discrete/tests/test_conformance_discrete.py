from andrey_core.testing import conformance_tests

test_chisq = conformance_tests("chisq")
test_gsq = conformance_tests("gsq")
