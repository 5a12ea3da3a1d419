//! A test harness that reports a test whose tool is missing as ignored, not as passed.

use anyhow::Result;
use libtest_mimic::{Arguments, Completion};
use std::fmt;

pub use libtest_mimic::Trial;

/// Marks an error as the reason for skipping a test.
#[derive(Debug)]
struct Skipped;

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("skipped")
    }
}

/// Makes the error of `prerequisite` skip the test that returns it. Under `CI=true` it fails it.
pub fn require<T>(prerequisite: Result<T>) -> Result<T> {
    let is_ci = std::env::var("CI").as_deref() == Ok("true");
    prerequisite.map_err(|error| if is_ci { error } else { error.context(Skipped) })
}

/// Wraps `test` for [`run_tests`].
pub fn create_trial(name: &str, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::ignorable_test(name, || match test() {
        Ok(()) => Ok(Completion::Completed),
        Err(error) if error.is::<Skipped>() => Ok(Completion::ignored_with(format!("{error:#}"))),
        Err(error) => Err(format!("{error:?}").into()),
    })
}

/// Runs the tests that the command line selects, and exits.
pub fn run_tests(trials: impl IntoIterator<Item = Trial>) -> ! {
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().collect()).exit()
}

/// Defines `list_tests` for these functions. A test that is not listed is reported as dead code.
#[macro_export]
macro_rules! register_tests {
    ($($test:ident),* $(,)?) => {
        pub fn list_tests() -> Vec<$crate::harness::Trial> {
            let module = module_path!().rsplit("::").next().unwrap_or_default();
            vec![$($crate::harness::create_trial(&format!("{module}::{}", stringify!($test)), $test)),*]
        }
    };
}
