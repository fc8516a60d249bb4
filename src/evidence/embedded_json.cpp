#include "evidence/embedded_json.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/beast/zlib/deflate_stream.hpp>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace interlock {
namespace {

namespace zlib = boost::beast::zlib;

// A smaller document stays as it is, so that it can be searched and costs a short run nothing.
constexpr std::size_t kPackedFrom = std::size_t{256} << 10;

// Shorter than kPackedFrom only at the end of the stream.
std::string read_block(std::istream& in) {
  constexpr std::size_t kStep = kPackedFrom / 16;
  std::string block;
  while (in && block.size() < kPackedFrom) {
    const std::size_t start = block.size();
    block.resize(start + kStep);
    block.resize(start + static_cast<std::size_t>(in.read(&block[start], kStep).gcount()));
  }
  return block;
}

// In JSON a '<' can only be inside a string, where the escape means the same and cannot end a script.
void write_escaped(std::ostream& out, std::string_view rest) {
  for (auto at = rest.find('<'); at != std::string_view::npos; at = rest.find('<')) {
    out << rest.substr(0, at) << "\\u003c";
    rest.remove_prefix(at + 1);
  }
  out << rest;
}

std::string deflated(std::string block, std::istream& rest) {
  zlib::deflate_stream stream;
  stream.reset(1, 15, 8, zlib::Strategy::normal);  // The fastest level, and zlib's usual window and memory
  std::string packed;
  std::string room(std::size_t{1} << 16, '\0');
  zlib::z_params buffers;
  buffers.next_in = block.data();
  buffers.avail_in = block.size();
  for (boost::beast::error_code error; error != zlib::error::end_of_stream;) {
    if (buffers.avail_in == 0 && rest) {
      block = read_block(rest);
      buffers.next_in = block.data();
      buffers.avail_in = block.size();
    }
    buffers.next_out = room.data();
    buffers.avail_out = room.size();
    error = {};
    stream.write(buffers, rest ? zlib::Flush::none : zlib::Flush::finish, error);
    if (error && error != zlib::error::end_of_stream) {
      throw Error("cannot compress the page's data: " + error.message());
    }
    packed.append(room, 0, room.size() - buffers.avail_out);
  }
  return packed;
}

}  // namespace

void embed_json(std::ostream& out, std::istream& in) {
  std::string block = read_block(in);
  if (block.size() < kPackedFrom) {
    write_escaped(out, block);
    return;
  }
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const std::string packed = deflated(std::move(block), in);
  std::string digits(Base64(packed.data()), Base64(packed.data() + packed.size()));
  digits.append((4 - digits.size() % 4) % 4, '=');
  out << '"' << digits << '"';
}

}  // namespace interlock
