#include "host/report/page.hpp"

#include <fmt/format.h>

#include "host/report/markup.hpp"

namespace snmf {
namespace {

// The Content-Security-Policy stops the page from loading or running anything, whatever text it holds.
constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; margin: 0; }
main { max-width: 60rem; margin: auto; padding: 1rem 1.25rem 4rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #ddd; }
h3 { font-size: .95rem; margin: 0 0 .2rem; }
.banner { background: #f3f6f9; border-left: 6px solid #0072b2; padding: .7rem 1rem; }
.banner strong { display: block; font-size: 1.35rem; }
figure { margin: 1.2rem 0; } img { max-width: 100%; } figcaption { color: #555; font-size: .9rem; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { text-align: left; padding: .12rem 1rem .12rem 0; border-bottom: 1px solid #eee; unicode-bidi: plaintext; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(10.5rem, 1fr)); gap: 1rem 1.2rem; }
.cards .table { margin: 0; } .cards table { width: 100%; } .cards th { font-weight: normal; }
.cards td { text-align: right; padding-right: 0; color: #555; }
summary { cursor: pointer; unicode-bidi: plaintext; } details > .table { margin-left: 1.2rem; }
</style>
)";

}  // namespace

Page::Page(std::string_view title) : html_(kHead) {
  element("title", title);
  html_ += "</head><body><main>\n";
  element("h1", title);
}

void Page::element(std::string_view tag, std::string_view text) {
  html_ += fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

void Page::heading(std::string_view text) {
  html_ += '\n';
  element("h2", text);
}

void Page::paragraph(std::string_view text) { element("p", text); }

void Page::list(const std::vector<std::string>& items) {
  html_ += "<ul>";
  for (const std::string& item : items) element("li", item);
  html_ += "</ul>\n";
}

void Page::banner(std::string_view headline, std::string_view detail) {
  html_ += fmt::format(R"(<p class="banner"><strong>{}</strong>{}</p>)", escaped(headline), escaped(detail));
}

void Page::figure(std::string_view file, std::string_view caption) {
  html_ += fmt::format(R"(<figure><img src="{0}" alt="{1}"><figcaption>{1}</figcaption></figure>)"
                       "\n",
                       data_url(file), escaped(caption));
}

void Page::table(const Row& header, const std::vector<Row>& rows) {
  html_ += R"(<div class="table"><table>)";
  if (!header.empty()) html_ += "<tr>";
  for (const std::string& name : header) element("th", name);
  for (const Row& row : rows) {
    html_ += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) element(i == 0 && header.empty() ? "th" : "td", row[i]);
  }
  html_ += "</table></div>\n";
}

void Page::open_cards() {
  html_ += R"(<div class="cards">)";
  open_.push_back("</div>");
}

void Page::open_card(std::string_view title) {
  html_ += "<section>";
  element("h3", title);
  open_.push_back("</section>");
}

void Page::open_fold(std::string_view summary) {
  html_ += "<details>";
  element("summary", summary);
  open_.push_back("</details>");
}

void Page::close() {
  html_ += open_.back();
  open_.pop_back();
}

}  // namespace snmf
