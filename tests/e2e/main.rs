//! Tests that drive the built `alma` command. One binary, so that it is linked once.
#![allow(dead_code)]

mod audit;
mod doctor;
mod init;
mod runners;
mod stand_in;
mod support;
