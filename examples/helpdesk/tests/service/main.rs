//! Drives the built service over HTTP, on loopback. Its model is a script or a scripted mock.

mod browser;
mod desk;
mod replicas;
mod service;
