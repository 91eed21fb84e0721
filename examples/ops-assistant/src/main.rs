//! Gives the tour.

mod tour;

fn main() -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(tour::give(&mut std::io::stdout()))
}
