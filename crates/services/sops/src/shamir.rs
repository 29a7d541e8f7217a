//! Puts a data key together from the shares of key groups: Shamir's scheme over the field of AES.

use zeroize::Zeroizing;

/// A share is a polynomial's value for each byte of the secret, and then the point where it was taken.
pub(crate) fn combine(shares: &[Zeroizing<Vec<u8>>]) -> Option<Zeroizing<Vec<u8>>> {
    let shares: Vec<_> = shares.iter().map(|share| share.split_last()).collect::<Option<_>>()?;
    let mut secret = Zeroizing::new(vec![0; shares.first()?.1.len()]);
    for &(&point, values) in &shares {
        // Lagrange's weight of this point, for the value at zero.
        let others = shares.iter().map(|(other, _)| **other).filter(|&other| other != point);
        let weight = others
            .fold(1, |weight, other| multiply(weight, multiply(other, invert(other ^ point))));
        for (byte, &value) in secret.iter_mut().zip(values) {
            *byte ^= multiply(value, weight);
        }
    }
    Some(secret)
}

/// It has no branch and no table, so its time does not depend on the secret.
fn multiply(mut left: u8, right: u8) -> u8 {
    const REDUCTION: u8 = 0x1B;
    let mut product = 0;
    for bit in 0..8 {
        product ^= left & (right >> bit & 1).wrapping_neg();
        left = left << 1 ^ REDUCTION & (left >> 7).wrapping_neg();
    }
    product
}

/// Every element's 255th power is one.
fn invert(value: u8) -> u8 {
    (0..254).fold(1, |power, _| multiply(power, value))
}
