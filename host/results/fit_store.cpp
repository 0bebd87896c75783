#include "host/results/fit_store.hpp"

#include <cstring>

namespace snmf {
namespace {

constexpr const char* kTables = R"(
  CREATE TABLE IF NOT EXISTS checkpoint (part INTEGER PRIMARY KEY, bytes BLOB);
  CREATE TABLE IF NOT EXISTS restarts (first INTEGER PRIMARY KEY, count INTEGER, records BLOB))";

/// Records are packed many to a blob, because inserting a row for each would be slower than the solver.
struct PackedRecord {
  double relative_error;
  double misfit;
  std::uint32_t iterations;
  std::uint32_t dead_components : 24;
  std::uint32_t status : 8;
};
static_assert(sizeof(PackedRecord) == 24);

Store::Key checkpoint_key() { return {"checkpoint", {}, Store::with()}; }

}  // namespace

Store& FitStore::store() {
  if (!store_)
    store_.emplace(folder_.claim_store(), folder_.job_as_begun(), Store::Schema{"checkpoint", kTables},
                   on_wait_);
  return *store_;
}

std::string FitStore::checkpoint() { return folder_.has_store() ? store().get_bytes(checkpoint_key()) : ""; }

Index FitStore::finished() { return store().number("SELECT sum(count) FROM restarts"); }

void FitStore::save(const std::string& checkpoint, std::span<const RestartRecord> finished) {
  store().put_bytes(checkpoint_key(), checkpoint);
  std::vector<PackedRecord> packed;
  packed.reserve(finished.size());
  for (const RestartRecord& record : finished) {
    packed.push_back({record.relative_error, record.misfit, static_cast<std::uint32_t>(record.iterations),
                      static_cast<std::uint32_t>(record.dead_components),
                      static_cast<std::uint32_t>(record.status)});
  }
  if (!packed.empty()) {
    Index first = finished[0].restart;
    // A restart that was continued comes alone, and takes the place of its earlier record.
    store().query("SELECT first, records FROM restarts WHERE first <= ?1 AND ?1 < first + count",
                  Store::with(first), [&](Store::Statement& row) {
                    const PackedRecord continued = packed.front();
                    packed.resize(row.getColumn(1).getBytes() / sizeof(PackedRecord));
                    std::memcpy(packed.data(), row.getColumn(1).getBlob(),
                                packed.size() * sizeof(PackedRecord));
                    first = row.getColumn(0).getInt64();
                    packed.at(finished[0].restart - first) = continued;
                  });
    store().change("INSERT OR REPLACE INTO restarts VALUES (?, ?, ?)", [&](Store::Statement& insert) {
      SQLite::bind(insert, first, std::ssize(packed));
      insert.bindNoCopy(3, packed.data(), static_cast<int>(packed.size() * sizeof(PackedRecord)));
    });
  }
  store().commit();
}

void FitStore::for_each_record(const std::function<void(const RestartRecord&)>& f) {
  store().query("SELECT first, records FROM restarts ORDER BY first", Store::with(),
                [&](Store::Statement& row) {
                  Index restart = row.getColumn(0).getInt64();
                  const std::string records = row.getColumn(1).getString();
                  for (std::string_view bytes = records; bytes.size() >= sizeof(PackedRecord);
                       bytes.remove_prefix(sizeof(PackedRecord))) {
                    PackedRecord packed{};
                    std::memcpy(&packed, bytes.data(), sizeof packed);
                    f({restart++, packed.relative_error, packed.iterations,
                       static_cast<Status>(packed.status), packed.dead_components, packed.misfit});
                  }
                });
}

}  // namespace snmf
