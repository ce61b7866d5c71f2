//! The operators that a model can use. `docs/architecture.md` shows how to add one.

mod average_pool;
pub mod combine;
mod convolution;
mod convolution_f32;
pub mod dense;
mod dequantize;
pub mod function;
pub(crate) mod kernel;
mod look_up;
mod max_pool;
pub mod place;

use kernel::{Buffers, Kernel};
pub use kernel::{Extent, Reuse};

use crate::fault::Fault;
use crate::geometry::Axis;
use crate::image::OperatorSet;
use crate::kernel::filters::Filters;
use crate::kernel::layer::{FloatLayer, IntegerLayer};
use crate::layout::Layout;
use crate::node::Node;
use crate::precision::Precision;

/// A kernel's [`Kernel::run`], for a node's header and constants. Unlike a [`Node`], those need no copy to be passed.
pub(crate) type Run = fn(&[u32; Node::HEADER_WORDS], &[u32], &mut Buffers) -> Result<(), Fault>;

/// Declares [`Operator`] from its list. A node's entry also names its [`Kernel`].
macro_rules! operators {
    (
        parts: $($(#[$part_doc:meta])* $part:ident = $part_number:literal, $part_name:ident;)+
        => nodes: $($(#[$doc:meta])* $node:ident = $number:literal, $name:ident, $kernel:ty;)+
    ) => {
        /// A piece of the runtime that firmware links only if its model needs it. Its number never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Operator {
            $($(#[$part_doc])* $part = $part_number,)+
            $($(#[$doc])* $node = $number,)+
        }

        $(
            // C programs take its address, to list it.
            #[cfg_attr(feature = "c-symbols", unsafe(export_name = concat!("emberling_operator_", stringify!($name))))]
            fn $name(header: &[u32; Node::HEADER_WORDS], constants: &[u32], buffers: &mut Buffers) -> Result<(), Fault> {
                <$kernel>::run(&Node { header: *header, layout: buffers.layout(), constants }, buffers)
            }
        )+

        impl Operator {
            /// Every operator, by its number.
            pub const ALL: &[Self] = &[$(Self::$part,)+ $(Self::$node,)+];
            /// The kernels of those that can be nodes, which are the last ones.
            pub(crate) const KERNELS: &[Run] = &[$($name),+];
            pub(crate) const FIRST_NODE: usize = Self::ALL.len() - Self::KERNELS.len();

            /// Its name in messages, and in C after `emberling_operator_`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$part => stringify!($part_name),)+
                    $(Self::$node => stringify!($name),)+
                }
            }
        }

        impl<'a> Node<'a> {
            /// Its operator, if this runtime knows it.
            pub const fn operator(&self) -> Option<Operator> {
                match self.spec().operator {
                    $($number => Some(Operator::$node),)+
                    _ => None,
                }
            }

            /// The words that it takes, unless its operator is unknown or it is past that operator's limits.
            pub fn extent(&self) -> Option<Extent> {
                match self.spec().operator {
                    $($number if Operator::$node.is_built() => <$kernel>::extent(self),)+
                    _ => None,
                }
            }

            pub(crate) fn suits_its_operator(&self) -> bool {
                match self.spec().operator {
                    $($number if Operator::$node.is_built() => <$kernel>::is_valid(self),)+
                    _ => false,
                }
            }

            pub(crate) fn quantization(&self) -> Option<(&'a [f32], &'a [f32])> {
                match self.spec().operator {
                    $($number if Operator::$node.is_built() => <$kernel>::quantization(self),)+
                    _ => None,
                }
            }

            pub(crate) fn run_together(&self, rows: &mut [u32], stride: usize) -> Option<usize> {
                match self.spec().operator {
                    $($number => <$kernel>::run_together(self, rows, stride),)+
                    _ => None,
                }
            }
        }
    };
}

operators! {
    parts:
    /// Looks up a category that a record gives by its name.
    Names = 0, names;
    /// Reads numbers such as -999 as missing.
    Sentinels = 1, sentinels;
    /// Computes the steps of a feature plan.
    Steps = 2, steps;
    /// Copies columns of bytes to the network's input.
    Vectors = 3, vectors;
    /// Turns features into 8-bit codes.
    Encode = 4, encode;
    /// Turns features into standardized f32.
    Standardize = 5, standardize;
    /// Cuts numbers into pieces, and categories into their levels.
    Pieces = 6, pieces;
    /// Reads the layers of an image of version 1 as nodes.
    Version1 = 7, version_1;

    => nodes:
    /// A dense layer in f32.
    DenseF32 = 8, dense_f32, dense::Float;
    /// A dense layer with int8 weights.
    DenseInt8 = 9, dense_int8, dense::Integer<8, false>;
    /// A dense layer with int4 weights.
    DenseInt4 = 10, dense_int4, dense::Integer<4, false>;
    /// An integer dense layer that [is narrow](Layout::is_narrow), with a byte for each weight at either precision.
    DenseNarrow = 11, dense_narrow, dense::Integer<8, true>;
    /// Max pooling in f32.
    MaxPoolF32 = 12, max_pool_f32, max_pool::MaxPool<f32>;
    /// Max pooling on codes.
    MaxPool = 13, max_pool, max_pool::MaxPool<u8>;
    /// A convolution on codes. With one pixel it is a fully connected layer that rounds as TFLite Micro does.
    Convolution = 14, convolution, convolution::Convolution<false>;
    /// A depthwise convolution on codes.
    Depthwise = 15, depthwise, convolution::Convolution<true>;
    /// Average pooling on codes.
    AveragePool = 16, average_pool, average_pool::Codes;
    /// The sum, the difference or the product of two tensors of codes.
    Combine = 17, combine, combine::Codes;
    /// Any function of one code, by a table.
    LookUp = 18, look_up, look_up::LookUp;
    /// Turns codes into f32.
    Dequantize = 19, dequantize, dequantize::Dequantize;
    /// Copies a tensor of either type into a larger one, which pads or concatenates.
    Place = 20, place, place::Place;
    /// A plain or depthwise convolution in f32.
    ConvolutionF32 = 21, convolution_f32, convolution_f32::Convolution;
    /// Average pooling in f32.
    AveragePoolF32 = 22, average_pool_f32, average_pool::Float;
    /// The sum, the difference or the product of two tensors in f32.
    CombineF32 = 23, combine_f32, combine::Float;
    /// A [function](function::Function) of each f32.
    FunctionF32 = 24, function_f32, function::Apply;
}

impl Operator {
    /// How many this build has, which are the first ones.
    pub(crate) const BUILT: usize =
        if cfg!(feature = "dense-only") { OperatorSet::DENSE.0.count_ones() as usize } else { Self::ALL.len() };

    /// Whether this build has it. The feature `dense-only` leaves out all that a perceptron does not need.
    pub const fn is_built(self) -> bool {
        (self as usize) < Self::BUILT
    }

    /// The operator of a dense layer with this many outputs.
    pub const fn dense(precision: Precision, layout: Layout, outputs: usize) -> Self {
        match precision {
            Precision::F32 => Self::DenseF32,
            _ if layout.is_narrow(outputs) => Self::DenseNarrow,
            Precision::Int8 => Self::DenseInt8,
            Precision::Int4 => Self::DenseInt4,
        }
    }
}

impl<'a> Node<'a> {
    /// Whether it is a dense layer, of any precision.
    pub const fn is_dense(&self) -> bool {
        use Operator::{DenseF32, DenseInt4, DenseInt8, DenseNarrow};
        matches!(self.operator(), Some(DenseF32 | DenseInt8 | DenseInt4 | DenseNarrow))
    }

    /// Whether it is a dense layer, or a convolution of a single pixel, which is the same map.
    pub fn is_linear(&self) -> bool {
        let is_point =
            |filters: Filters| filters.geometry.down == Axis::POINT && filters.geometry.across == Axis::POINT;
        self.is_dense() || self.filters().filter(|filters| filters.order.tiling.is_some()).is_some_and(is_point)
    }

    /// Its tensors, if it is a plain or depthwise convolution on codes.
    pub fn filters(&self) -> Option<Filters<'a>> {
        let operator = self.operator().filter(|operator| operator.is_built())?;
        matches!(operator, Operator::Convolution | Operator::Depthwise).then_some(())?;
        Filters::read(self.constants, self.layout.supported(), operator == Operator::Depthwise)
    }

    /// Runs it by itself. The buffers have the words of its [extent](Node::extent), and `output` holds any tensor that it
    /// [updates](Reuse::Updates).
    ///
    /// # Errors
    ///
    /// [`Error::MalformedImage`](crate::Error::MalformedImage) if they are shorter, and those of its operator.
    #[cfg(not(target_os = "none"))]
    pub fn run(&self, input: &[u8], output: &mut [u32], scratch: &mut [u32]) -> Result<(), crate::Error> {
        let index = usize::from(self.spec().operator).wrapping_sub(Operator::FIRST_NODE);
        let kernel = Operator::KERNELS.get(index).ok_or(Fault::UnknownKernel)?;
        Ok(kernel(&self.header, self.constants, &mut Buffers::new(input, output, scratch, self.layout))?)
    }

    /// Its tensors, if it is a dense layer in f32.
    pub fn float_layer(&self) -> Option<FloatLayer<'a>> {
        dense::Float::layer(self).filter(|_| self.operator() == Some(Operator::DenseF32))
    }

    /// Its tensors, if it is an integer dense layer.
    pub fn integer_layer(&self) -> Option<IntegerLayer<'a>> {
        match self.operator()? {
            Operator::DenseInt8 => dense::Integer::<8, false>::layer(self),
            Operator::DenseInt4 => dense::Integer::<4, false>::layer(self),
            Operator::DenseNarrow => dense::Integer::<8, true>::layer(self),
            _ => None,
        }
    }
}
