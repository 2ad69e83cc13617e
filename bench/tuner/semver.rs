//! Resolves requirements against versions, as a package manager does.
use semver::{Version, VersionReq};

include!("seed.rs");

fn main() {
    let (mut draw, mut digest) = (seeded(), 0u64);
    for _ in 0..400 {
        let mut version = || {
            let tag = ["", "", "", "-alpha.1", "-rc.2+build.5"][draw(5) as usize];
            format!("{}.{}.{}{}", draw(4), draw(30), draw(20), tag)
        };
        let mut versions: Vec<Version> = (0..200).map(|_| version().parse().unwrap()).collect();
        versions.sort();
        for index in 0..100 {
            let sign = ["^", "~", ">=", "<", "="][index % 5];
            let wanted: VersionReq = format!("{}{}", sign, version()).parse().unwrap();
            let best = versions.iter().rposition(|version| wanted.matches(version));
            digest = digest.wrapping_mul(31).wrapping_add(best.unwrap_or(0) as u64);
        }
    }
    println!("{}", digest);
}
