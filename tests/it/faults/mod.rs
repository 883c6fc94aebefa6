//! Nothing is lost when the network, the disk or the process fails.

mod files;
mod network;
mod processes;
