mod policy;
mod step;

pub use policy::{Caching, Egress, Isolation, Policy};
pub use step::{Ending, Finished, Limit, Network, Step};
