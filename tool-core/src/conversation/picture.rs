//! What the header of an image says: its type and its size in pixels.

use base64::Engine;

/// The most segments of a JPEG that are skipped on the way to its frame.
const MAX_JPEG_SEGMENTS: usize = 1024;

/// The type of a PNG, JPEG, GIF or WebP image.
pub(crate) fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The greater of an image's width and height, if its header can be read. Only the header is decoded.
#[cfg_attr(not(any(feature = "runtime", feature = "wire")), allow(dead_code))]
pub(crate) fn longest_side(base64: &str) -> Option<u32> {
    let file = Encoded(base64);
    let (width, height) = match media_type(&file.bytes::<12>(0)?)? {
        "image/png" => (u32::from_be_bytes(file.bytes(16)?), u32::from_be_bytes(file.bytes(20)?)),
        "image/gif" => (file.little_endian(6)?, file.little_endian(8)?),
        "image/jpeg" => file.jpeg_size()?,
        _ => file.webp_size()?,
    };
    Some(width.max(height))
}

/// A file in Base64.
struct Encoded<'a>(&'a str);

impl Encoded<'_> {
    fn bytes<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        let groups = self.0.get(offset / 3 * 4..(offset + N).div_ceil(3) * 4)?;
        let bytes = base64::engine::general_purpose::STANDARD.decode(groups).ok()?;
        bytes.get(offset % 3..)?.first_chunk().copied()
    }

    fn little_endian(&self, offset: usize) -> Option<u32> {
        Some(u16::from_le_bytes(self.bytes(offset)?).into())
    }

    fn big_endian(&self, offset: usize) -> Option<u32> {
        Some(u16::from_be_bytes(self.bytes(offset)?).into())
    }

    fn jpeg_size(&self) -> Option<(u32, u32)> {
        let mut offset = 2;
        for _ in 0..MAX_JPEG_SEGMENTS {
            offset += match self.bytes(offset)? {
                // Padding before a marker.
                [0xff, 0xff] => 1,
                // The start of a frame. The gaps in the range are tables.
                [0xff, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf] => {
                    return Some((self.big_endian(offset + 7)?, self.big_endian(offset + 5)?));
                }
                [0xff, _] => 2 + self.big_endian(offset + 2)? as usize,
                _ => return None,
            };
        }
        None
    }

    fn webp_size(&self) -> Option<(u32, u32)> {
        const FOURTEEN_BITS: u32 = 0x3fff;
        match &self.bytes(12)? {
            b"VP8 " => Some((self.little_endian(26)? & FOURTEEN_BITS, self.little_endian(28)? & FOURTEEN_BITS)),
            b"VP8L" => {
                let packed = u32::from_le_bytes(self.bytes(21)?);
                Some(((packed & FOURTEEN_BITS) + 1, ((packed >> 14) & FOURTEEN_BITS) + 1))
            }
            b"VP8X" => {
                let side = |offset| self.bytes(offset).map(|[low, mid, high]| u32::from_le_bytes([low, mid, high, 0]));
                Some((side(24)? + 1, side(27)? + 1))
            }
            _ => None,
        }
    }
}
