//! Small Python repositories that need no setup.

use super::Project;

pub const SUMS: &str = "def add(a, b):\n    return a + b\n";
const TESTS: &str = "import unittest\n\nimport sums\n\n\nclass Sums(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(sums.add(2, 3), 5)\n";

/// One function and its test.
pub fn tiny() -> Project {
    Project::with(&[("sums.py", SUMS), ("test_sums.py", TESTS)])
}

impl Project {
    /// Writes a patch file that makes these edits, beside the repository, and returns its path.
    pub fn patch(&self, name: &str, edits: &[(&str, &str, &str)]) -> String {
        for (path, old, new) in edits {
            let text = self.read(path);
            assert!(text.contains(old), "no `{old}` in {path}");
            self.write(path, text.replace(old, new));
        }
        let file = self.root.path().join(name);
        self.git(&["diff", &format!("--output={}", file.display())]);
        self.git(&["checkout", "--quiet", "."]);
        file.display().to_string()
    }
}
