#include "platform/private_network-posix.hpp"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <sstream>

#include "platform/errors-posix.hpp"
#include "platform/process-posix.hpp"

// With only 127.0.0.1 and ::1, a lookup with AI_ADDRCONFIG finds nothing and the host's name cannot be bound.
// So the loopback gets the machine's addresses too, each without its subnet, which would make the neighbours
// local.
namespace interlock {
namespace {

constexpr std::uint32_t kLoopback = 1;  // Its index in every namespace

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Every value here is a whole number of words, so none needs padding.
template <class Value>
std::string attribute(unsigned short type, const Value& value) {
  return bytes_of(rtattr{static_cast<unsigned short>(RTA_LENGTH(sizeof value)), type}) + bytes_of(value);
}

std::string request(unsigned short type, const std::string& body) {
  const auto size = static_cast<std::uint32_t>(NLMSG_LENGTH(body.size()));
  return bytes_of(nlmsghdr{size, type, NLM_F_REQUEST | NLM_F_CREATE}) + body;
}

std::string loopback_up() {
  constexpr unsigned kFlags = IFF_UP | IFF_MULTICAST;
  return request(RTM_SETLINK,
                 bytes_of(ifinfomsg{.ifi_index = kLoopback, .ifi_flags = kFlags, .ifi_change = kFlags}));
}

template <class Address>
std::string route(unsigned char family, const Address& prefix, unsigned char bits) {
  // IPv6 takes any other route through the loopback for one that rejects.
  const bool is_local = family == AF_INET6;
  const rtmsg header{.rtm_family = family,
                     .rtm_dst_len = bits,
                     .rtm_table = static_cast<unsigned char>(is_local ? RT_TABLE_LOCAL : RT_TABLE_MAIN),
                     .rtm_protocol = RTPROT_BOOT,
                     .rtm_scope = RT_SCOPE_LINK,
                     .rtm_type = static_cast<unsigned char>(is_local ? RTN_LOCAL : RTN_UNICAST)};
  return request(RTM_NEWROUTE, bytes_of(header) + attribute(RTA_DST, prefix) + attribute(RTA_OIF, kLoopback));
}

std::string ipv4_address(const ifaddrs& entry) {
  const auto address_in = [](const sockaddr* any) {
    return reinterpret_cast<const sockaddr_in*>(any)->sin_addr;
  };
  const in_addr own = address_in(entry.ifa_addr);
  std::string body =
      bytes_of(ifaddrmsg{AF_INET, 32, 0, RT_SCOPE_UNIVERSE, kLoopback}) + attribute(IFA_LOCAL, own);
  // Without a broadcast address, the C library gives the interface's own there.
  if (entry.ifa_broadaddr != nullptr && (entry.ifa_flags & IFF_POINTOPOINT) == 0 &&
      address_in(entry.ifa_broadaddr).s_addr != own.s_addr) {
    body += attribute(IFA_BROADCAST, address_in(entry.ifa_broadaddr));
  }
  return ntohl(own.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? "" : request(RTM_NEWADDR, body);
}

std::string ipv6_address(const in6_addr& own) {
  return request(RTM_NEWADDR, bytes_of(ifaddrmsg{AF_INET6, 128, IFA_F_NODAD, RT_SCOPE_UNIVERSE, kLoopback}) +
                                  attribute(IFA_LOCAL, own));
}

// The kernel answers only if it refuses, and before send() returns.
void submit(const Handle& routing, const std::string& request) {
  if (::send(fd(routing), request.data(), request.size(), 0) < 0) {
    throw_errno("cannot set up the private loopback");
  }
  struct {
    nlmsghdr header;
    nlmsgerr refusal;
  } reply{};
  if (::recv(fd(routing), &reply, sizeof reply, MSG_DONTWAIT) > 0 && reply.refusal.error != -EEXIST) {
    throw std::system_error(-reply.refusal.error, std::generic_category(),
                            "cannot set up the private loopback");
  }
}

// The file has pairs of lines, such as "Tcp: <name>..." and "Tcp: <count>...".
std::int64_t counter_in(const std::string& snmp, const std::string& protocol, std::string_view name) {
  std::istringstream lines(snmp.substr(std::min(snmp.size(), ("\n" + snmp).find("\n" + protocol + ":"))));
  std::array<std::string, 2> pair;
  std::getline(std::getline(lines, pair[0]), pair[1]);
  std::istringstream names(pair[0]);
  std::istringstream counts(pair[1]);
  for (std::string next, count; names >> next && counts >> count;) {
    if (next == name) {
      return std::stoll(count);
    }
  }
  return 0;
}

}  // namespace

HostNetwork::HostNetwork()
    : requests_{loopback_up(), route(AF_INET, in_addr{htonl(INADDR_UNSPEC_GROUP)}, 4),
                route(AF_INET, in_addr{INADDR_BROADCAST}, 32)} {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) {
    throw_errno("cannot list the machine's addresses");
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family == AF_INET) {
      requests_.push_back(ipv4_address(*entry));
    } else if (family == AF_INET6) {
      const in6_addr& own = reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr;
      requests_.push_back(IN6_IS_ADDR_LOOPBACK(&own) ? route(AF_INET6, in6_addr{{{0xff}}}, 8)
                                                     : ipv6_address(own));
    }
  }
  std::erase(requests_, "");
  if (const std::string file = "/proc/sys/net/ipv4/ip_unprivileged_port_start"; read_proc(file) != "1024\n") {
    settings_.emplace_back(file, read_proc(file));
  }
  // A user namespace knows only the user's own group.
  const std::string ping_file = "/proc/sys/net/ipv4/ping_group_range";
  std::array<gid_t, 2> pingers{1, 0};
  std::istringstream(read_proc(ping_file)) >> pingers[0] >> pingers[1];
  if (const gid_t own = ::getegid(); pingers[0] <= own && own <= pingers[1]) {
    settings_.emplace_back(ping_file, std::to_string(own) + " " + std::to_string(own));
  }
}

void HostNetwork::set_up_loopback() const {
  const Handle routing = opened(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE),
                                "cannot set up the private loopback");
  for (const std::string& one : requests_) {
    submit(routing, one);
  }
  // Containers often have these files read-only, and few tests need them.
  for (const auto& [file, value] : settings_) {
    write_proc(file, value);
  }
}

NetworkMisses own_network_misses() {
  const std::string snmp = read_proc("/proc/self/net/snmp");
  NetworkMisses misses{counter_in(snmp, "Ip", "OutNoRoutes"),
                       counter_in(snmp, "Tcp", "AttemptFails") + counter_in(snmp, "Udp", "NoPorts")};
  std::istringstream ipv6(read_proc("/proc/self/net/snmp6"));
  std::int64_t count = 0;
  for (std::string name; ipv6 >> name >> count;) {
    misses.outside += name == "Ip6OutNoRoutes" ? count : 0;
    misses.closed_ports += name == "Udp6NoPorts" ? count : 0;
  }
  return misses;
}

}  // namespace interlock
