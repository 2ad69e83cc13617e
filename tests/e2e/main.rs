//! Tests that drive the built `alma` command. One binary, so that it is linked once.

mod action;
mod agent;
mod app;
mod audit;
mod audit_waves;
mod cheats;
mod doctor;
mod init;
mod layout;
mod leaks;
mod learning;
mod mcp;
mod model;
mod packaging;
mod pages;
mod projects;
mod run;
mod runners;
mod sandbox;
mod sources;
mod stand_in;
mod support;
mod tournament;
mod tuner;
mod verify;
mod workflows;
