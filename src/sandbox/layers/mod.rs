//! A tree on disk, as layers that steps run on, and the layers that are kept between runs.

mod build;
mod checkout;
mod checkout_cache;
mod export;
mod layer;
mod layer_cache;
mod opened;
mod parts;
mod setup;

pub use checkout::Checkout;
pub use setup::SetupRequest;
