// A checksum of everything in a database: the sum of the hashes of its rows and of its schema's. A sum can
// follow each change at that change's own cost, and it shows a lost row as well as a changed one.
#pragma once

#include <SQLiteCpp/Database.h>

#include <cstdint>

namespace snmf {

/// The table that keeps the checksum is left out of it.
inline constexpr const char* kIdentityTable = "identity";

/// Reads every row into `checksum`, which from then on follows this connection's changes to rows. It must
/// outlive the connection, and the schema must not change meanwhile.
void track_checksum(SQLite::Database& database, std::uint64_t& checksum);

}  // namespace snmf
