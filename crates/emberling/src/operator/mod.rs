//! The operators that a model can use. `docs/architecture.md` shows how to add one.

pub mod dense;
pub(crate) mod kernel;
pub mod max_pool;

pub use kernel::Extent;
use kernel::{Buffers, Kernel};

use crate::fault::Fault;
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
                    $($number => <$kernel>::extent(self),)+
                    _ => None,
                }
            }

            pub(crate) fn suits_its_operator(&self) -> bool {
                match self.spec().operator {
                    $($number => <$kernel>::is_valid(self),)+
                    _ => false,
                }
            }

            pub(crate) fn quantization(&self) -> Option<(&'a [f32], &'a [f32])> {
                match self.spec().operator {
                    $($number => <$kernel>::quantization(self),)+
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
}

impl Operator {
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
