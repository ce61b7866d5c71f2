//! Protocol buffers with brackets in place of the lengths of nested messages, so that a mutation can add and drop bytes.
//!
//! The brackets are the format's own wire types for the start and the end of a group, which ONNX does not use.

const LENGTH: u64 = 2;
const START: u64 = 3;
const END: u64 = 4;

/// A field's key, and all its bytes after that.
fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, &'a [u8])> {
    let key;
    (key, *bytes) = postcard::take_from_bytes(bytes).ok()?;
    let varint = || postcard::take_from_bytes::<u64>(bytes).ok().map(|(value, rest)| (value, bytes.len() - rest.len()));
    let length = match key & 7 {
        0 => varint()?.1,
        1 => 8,
        LENGTH => varint().and_then(|(length, own)| own.checked_add(length as usize))?,
        START | END => 0,
        _ => 4,
    };
    Some((key, bytes.split_off(..length)?))
}

/// Puts brackets around whatever reads as a message, or gives `None` if `bytes` do not.
pub fn bracketed(mut bytes: &[u8]) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    while !bytes.is_empty() {
        let (key, value) = field(&mut bytes).filter(|(key, _)| *key >= 8 && [0, LENGTH, 5].contains(&(key & 7)))?;
        let contents = postcard::from_bytes::<&[u8]>(value).ok().filter(|_| key & 7 == LENGTH);
        // Numbers can look like a message by chance, in a spelling that would not come back.
        match contents.and_then(|contents| bracketed(contents).filter(|inner| measured(inner) == contents)) {
            Some(inner) => all.extend([varint(key - LENGTH + START), inner, varint(key - LENGTH + END)].concat()),
            None => all.extend([&varint(key), value].concat()),
        }
    }
    Some(all)
}

/// Turns brackets into lengths. What follows the last whole field stays as it is.
pub fn measured(mut bytes: &[u8]) -> Vec<u8> {
    let (mut message, mut outer, mut rest) = (Vec::new(), Vec::new(), bytes);
    while let Some((key, value)) = field(&mut bytes) {
        match key & 7 {
            START => outer.push((key - START + LENGTH, std::mem::take(&mut message))),
            END if let Some((key, before)) = outer.pop() => {
                message = [before, varint(key), varint(message.len() as u64), message].concat();
            }
            _ => message.extend([&varint(key), value].concat()),
        }
        rest = bytes;
    }
    [&message, rest].concat()
}

/// A field that holds bytes or a message.
pub fn nested(tag: u64, contents: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(tag << 3 | LENGTH), &varint(contents.as_ref().len() as u64), contents.as_ref()].concat()
}

/// A field that holds an integer.
pub fn integer(tag: u64, value: i64) -> Vec<u8> {
    [varint(tag << 3), varint(value.cast_unsigned())].concat()
}

/// Postcard spells an integer as protocol buffers do.
fn varint(value: u64) -> Vec<u8> {
    postcard::to_allocvec(&value).unwrap()
}
