// An HTML page that needs no other file. Everything given to it is text, and is escaped.
#pragma once

#include <string>
#include <vector>

namespace snmf {

class Page {
 public:
  using Row = std::vector<std::string>;

  explicit Page(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void list(const std::vector<std::string>& items);
  /// A boxed statement: a bold headline, followed by its explanation.
  void banner(std::string_view headline, std::string_view detail);
  /// `file` is a PNG or SVG file's content.
  void figure(std::string_view file, std::string_view caption);
  /// Without a header, each row's first cell names it.
  void table(const Row& header, const std::vector<Row>& rows);

  /// Cards are laid out side by side, and a fold is a collapsed section. Each is ended by `close`.
  void open_cards();
  void open_card(std::string_view title);
  void open_fold(std::string_view summary);
  void close();

  [[nodiscard]] std::string file() const { return html_ + "</main></body></html>\n"; }

 private:
  void element(std::string_view tag, std::string_view text);

  std::string html_;
  std::vector<const char*> open_;
};

}  // namespace snmf
