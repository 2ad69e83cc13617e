//! The referee: gates and measurements of two trees. It does not know who wrote the patch.

mod judge;
