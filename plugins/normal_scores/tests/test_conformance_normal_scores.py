from andrey_core.testing import conformance_tests, score_conformance_tests

test_conformance = conformance_tests("normal_scores")
test_conformance_of_the_score = score_conformance_tests("normal_scores")
