//! The service on a real store, in a world whose threads, clock, crashes and disk errors the test decides.

mod flaky;
mod routing;
mod simulation;
mod world;
