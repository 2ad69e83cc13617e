//! A stand-in for GitHub, for the tests and the demo.
