//! What a board has room and time for.

use emberling::Layout;
use emberling_model::Footprint;

/// The limits that a model must keep.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The kind of core.
    pub layout: Layout,
    /// The most bytes of image.
    pub flash: u64,
    /// The most bytes of the scorer's buffer.
    pub ram: Option<u64>,
    /// The most that scoring a raw record may cost in the worst case, in the unit of the core's cost model.
    pub cycles: Option<u64>,
}

impl Budget {
    /// This budget, without a `share` of each limit.
    pub(super) fn less(self, share: f64) -> Self {
        let lower = |limit: u64| (limit as f64 * (1.0 - share)) as u64;
        Self { flash: lower(self.flash), ram: self.ram.map(lower), cycles: self.cycles.map(lower), ..self }
    }

    pub(super) fn admits(&self, cost: &Footprint) -> bool {
        self.needs(cost).all(|(_, limit, need)| need <= limit)
    }

    /// Each limit's flag and value, and what `cost` takes of it.
    pub(super) fn needs(&self, cost: &Footprint) -> impl Iterator<Item = (&'static str, u64, u64)> + use<> {
        let cycles = cost.worst_case.map(|worst| worst.record);
        let limits = [
            ("--flash", Some(self.flash), Some(cost.image_bytes as u64)),
            ("--ram", self.ram, Some(cost.ram_bytes as u64)),
            ("--cycles", self.cycles, cycles),
        ];
        limits.into_iter().filter_map(|(flag, limit, need)| Some((flag, limit?, need?)))
    }
}
