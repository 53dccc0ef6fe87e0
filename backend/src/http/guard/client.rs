//! Who a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use wolfcheck_extract::IpNetwork;

const FORWARDED_FOR: &str = "x-forwarded-for";
const SIGNS_OF_A_PROXY: [&str; 5] = [FORWARDED_FOR, "forwarded", "x-real-ip", "x-forwarded-proto", "via"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Client {
    /// From an exempt address, through no proxy. No limit for a client applies to it.
    Local,
    At(IpAddr),
}

impl Client {
    pub fn of(
        peer: IpAddr,
        headers: &HeaderMap,
        proxies: &[IpNetwork],
        is_exempt: impl Fn(IpAddr) -> bool,
    ) -> Self {
        let mut address = peer.to_canonical();
        if is_exempt(address) && !SIGNS_OF_A_PROXY.iter().any(|name| headers.contains_key(*name)) {
            return Self::Local;
        }
        // Each proxy adds whom it heard from at the end. What stands before the first stranger may be forged.
        let lines = headers.get_all(FORWARDED_FOR).into_iter();
        let mut hops =
            lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev().map(parse_hop);
        while proxies.iter().any(|network| network.contains(address))
            && let Some(Some(hop)) = hops.next()
        {
            address = hop;
        }
        Self::At(match address {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
    address.ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_proxy_is_believed() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        for (peer, forwarded, expected) in [
            ("127.0.0.1", None, None),
            ("127.0.0.1", Some("192.0.2.1"), Some("127.0.0.1")),
            ("192.0.2.9", Some("192.0.2.1"), Some("192.0.2.9")),
            ("10.0.0.1", Some("127.0.0.1, 192.0.2.1:443, 10.0.0.2"), Some("192.0.2.1")),
            ("10.0.0.1", Some("192.0.2.1, nonsense"), Some("10.0.0.1")),
            ("::ffff:10.0.0.1", Some("2001:db8::7"), Some("2001:db8::")),
        ] {
            let headers =
                forwarded.into_iter().map(|hops| (FORWARDED_FOR.parse().unwrap(), hops.parse().unwrap()));
            let expected =
                expected.map_or(Client::Local, |address: &str| Client::At(address.parse().unwrap()));
            let found =
                Client::of(peer.parse().unwrap(), &headers.collect(), &proxies, |peer| peer.is_loopback());
            assert_eq!(found, expected);
        }
    }
}
