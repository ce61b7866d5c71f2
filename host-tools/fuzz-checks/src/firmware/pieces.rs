//! An input of several pieces. A mark parts them, since a length would be wrong after most mutations.

const MARK: &[u8] = b"\n--\n";

pub fn join(pieces: &[Vec<u8>]) -> Vec<u8> {
    pieces.join(MARK)
}

pub fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(end) = input.windows(MARK.len()).position(|window| window == MARK) {
        pieces.push(&input[..end]);
        input = &input[end + MARK.len()..];
    }
    pieces.push(input);
    pieces
}
