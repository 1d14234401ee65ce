import { hostOf, isAddress } from "../protocol/hosts.ts";

/** IANA's special-purpose ranges, with multicast and the reserved rest. */
const SPECIAL_V4 = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
];

/** A name with no dot is completed by the resolver's search list. */
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|home\.arpa)$/;

function toNumber(address: string): number {
  return address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
}

function isInRange(address: string, range: string): boolean {
  const [start = "", bits] = range.split("/");
  return (toNumber(address) ^ toNumber(start)) >>> (32 - Number(bits)) === 0;
}

/** Global unicast, less what is special in it: Teredo and 6to4 wrap an IPv4 address, which may be private. */
function isPublicV6(address: string): boolean {
  const [first = 0, second = 0] = address.split(":").map((group) => Number(`0x0${group}`));
  if (first === 0x2001) return second >= 0x200 && second !== 0xdb8;
  return first >= 0x2000 && first < 0x3fff && first !== 0x2002;
}

/** Whether the host, as written, is somewhere other than the public internet. */
export function isPrivateHost(url: URL): boolean {
  const host = hostOf(url);
  if (!isAddress(host)) return host.endsWith(".") || PRIVATE_NAME.test(host);
  return host.startsWith("[") ? !isPublicV6(host.slice(1, -1)) : SPECIAL_V4.some((range) => isInRange(host, range));
}
