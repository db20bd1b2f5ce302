//! The results of a corpus as JUnit XML, which CI services display.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{CaseResult, Checked, Standing};

/// One test case for each case file.
pub fn junit(checked: &Checked) -> String {
    let mut suite = TestSuite::new(&checked.report.title);
    suite.add_test_cases(checked.cases.iter().map(test_case));
    let mut report = Report::new("miscomp corpus check");
    report.set_time(checked.report.elapsed).add_test_suite(suite);
    report.to_string().expect("writing to memory does not fail")
}

fn test_case(case: &CaseResult) -> TestCase {
    let mut status = match case.standing {
        Standing::Passed | Standing::ExpectedFailure | Standing::Tolerated | Standing::Updated => {
            TestCaseStatus::success()
        }
        Standing::Skipped => TestCaseStatus::skipped(),
        Standing::UnexpectedFailure | Standing::UnexpectedPass | Standing::Inconclusive => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        Standing::Unreadable => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(case.standing.to_string()).set_description(&case.detail);
    let mut test = TestCase::new(&case.path, status);
    test.set_classname("corpus").set_time(case.time);
    test
}
