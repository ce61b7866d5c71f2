//! Choosing where Burn computes.

use std::fmt;
use std::str::FromStr;

use burn::tensor::Device;

use crate::Error;

/// What the user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BackendChoice {
    /// A hardware GPU if there is one, else the CPU.
    #[default]
    Auto,
    /// wgpu, even on a software adapter.
    Gpu,
    /// Burn's flex backend, with fused operations.
    Cpu,
    /// Burn's ndarray backend, with stock operations only: a slow reference.
    NdArray,
}

impl FromStr for BackendChoice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "auto" => Ok(Self::Auto),
            "gpu" => Ok(Self::Gpu),
            "cpu" => Ok(Self::Cpu),
            "ndarray" => Ok(Self::NdArray),
            _ => Err("the backends are auto, gpu, cpu and ndarray".to_owned()),
        }
    }
}

/// A device that is ready to train. `Display` says which, and why.
#[derive(Clone, Debug)]
pub struct Backend {
    name: &'static str,
    about: String,
    software: bool,
    pub(crate) device: Device,
    /// Rows up to this many bytes are uploaded once. It is zero on the CPU, where that would only be a second copy.
    pub(crate) resident_bytes: usize,
}

impl Backend {
    /// Finds the device for `choice`.
    pub fn select(choice: BackendChoice) -> Result<Self, Error> {
        let cpu_because = |reason: &str| Self { about: format!("Burn flex; {reason}"), ..Self::cpu() };
        Ok(match choice {
            BackendChoice::Cpu => Self::cpu(),
            BackendChoice::NdArray => Self::ndarray(),
            BackendChoice::Gpu => Self::gpu()?,
            BackendChoice::Auto => match Self::gpu() {
                Ok(gpu) if gpu.software => cpu_because("the only GPU adapter is a software one"),
                Ok(gpu) => gpu,
                Err(Error::GpuNotBuilt) => cpu_because("this build has no GPU backend"),
                Err(_) => cpu_because("no GPU was found"),
            },
        })
    }

    /// `gpu`, `cpu` or `ndarray`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether this is a GPU that a driver emulates on the CPU.
    pub fn is_software_gpu(&self) -> bool {
        self.software
    }

    pub(crate) fn cpu() -> Self {
        Self { name: "cpu", about: "Burn flex".to_owned(), software: false, device: Device::flex(), resident_bytes: 0 }
    }

    #[expect(deprecated, reason = "it shares no arithmetic with flex, which is what a reference needs")]
    pub(crate) fn ndarray() -> Self {
        Self { name: "ndarray", about: "Burn's reference backend".to_owned(), device: Device::ndarray(), ..Self::cpu() }
    }

    #[cfg(feature = "gpu")]
    fn gpu() -> Result<Self, Error> {
        use burn::tensor::wgpu::wgpu::DeviceType;

        // Burn refuses to initialize a device twice.
        static GPU: std::sync::LazyLock<Result<Backend, Error>> = std::sync::LazyLock::new(|| {
            let (device, setup) =
                Device::wgpu_options().init_with_setup().map_err(|error| Error::NoAdapter(error.to_string()))?;
            let adapter = setup.adapter.get_info();
            let software = adapter.device_type == DeviceType::Cpu;
            let warning = if software { "; a software adapter, far slower than `--backend cpu`" } else { "" };
            let about = format!("wgpu on {} through {:?}{warning}", adapter.name, adapter.backend);
            // Burn's pools cut their slices from pages of at most one binding.
            let resident_bytes = (setup.device.limits().max_storage_buffer_binding_size / 2) as usize;
            Ok(Backend { name: "gpu", about, software, device, resident_bytes })
        });
        GPU.clone()
    }

    #[cfg(not(feature = "gpu"))]
    fn gpu() -> Result<Self, Error> {
        Err(Error::GpuNotBuilt)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.name, self.about)
    }
}
