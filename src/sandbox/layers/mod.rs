//! A tree on disk, as layers that steps run on, and the layers that are kept between runs.

mod checkout;
mod checkout_cache;
mod export;
mod layer;
mod parts;
mod setup_cache;

pub use checkout::Checkout;
