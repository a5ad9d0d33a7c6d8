// SPDX-License-Identifier: MIT
/* The profile as one page, which has no script and loads nothing. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "write.h"

/* In a larger job, neighbouring PEs share a row and a column of the heat map. */
#define MAP_SIDE 48

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:68em;margin:2em auto;padding:0 1em}\n"
	"h1{font-size:1.5em;overflow-wrap:anywhere} h2{font-size:1.15em;margin:1.6em 0 .4em}\n"
	"table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
	"td,th{padding:.2em .7em;text-align:right;white-space:nowrap;vertical-align:top}\n"
	"th{color:#566;font-weight:600;white-space:normal;vertical-align:bottom} th:has(.key){white-space:nowrap}\n"
	".pes{max-height:40em;overflow:auto} .pes th{position:sticky;top:0;background:#fff}\n"
	"tr+tr{border-top:1px solid #e3e7ec} .text{text-align:left;white-space:normal}\n"
	"li{margin:.35em 0;overflow-wrap:anywhere} .caller{color:#566;padding-left:1em}\n"
	"li:first-child{background:#eef4fb;box-shadow:0 0 0 .3em #eef4fb;margin-bottom:.7em}\n"
	".straggler{background:#fff3d6} .note{color:#566;margin:.2em 0}\n"
	".bar{display:flex;width:min(14em,12vw);height:1em;margin-top:.2em} .bar i{display:block}\n"
	".computing{background:#c9d3df} .communicating{background:#2a6fbb} .stalled{background:#e08a1e}\n"
	".key{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .6em}\n"
	".histogram{display:flex;align-items:flex-end;height:1.4em;border-bottom:1px solid #99a}\n"
	".histogram i{width:4px;margin-right:1px;background:#2a6fbb}\n"
	".map td,.map th{padding:0 .15em;min-width:1.3em;height:1.6em;font-size:.8em;text-align:center;vertical-align:middle}\n"
	".map td{border:1px solid #e3e7ec} .few td{min-width:5.5em;height:2.6em}\n";

static void write_text(FILE *file, const char *text)
{
	for (; *text; text++) {
		if (*text == '<' || *text == '>' || *text == '&' || *text == '"')
			fprintf(file, "&#%d;", *text);
		else
			putc(*text, file);
	}
}

static void text_cell(FILE *file, const char *text)
{
	fputs("<td class=text>", file);
	write_text(file, text);
}

static void write_advice(FILE *file, const struct digest *digest)
{
	struct advice advice;

	advice_make(&advice, digest);
	fputs("<h2>Advice</h2><ul>\n", file);
	for (int i = 0; i < advice.count; i++) {
		fputs("<li>", file);
		write_text(file, advice.lines[i].text);
	}
	fputs("</ul>\n", file);
}

static void write_pe(FILE *file, const struct digest *digest, int pe)
{
	const struct pe_digest *ours = &digest->pes[pe];
	double computing = percent(ours->elapsed - ours->library, ours->elapsed);
	double communicating = percent(ours->library - ours->stalled, ours->elapsed);
	double stalled = percent(ours->stalled, ours->elapsed);

	fprintf(file, "<tr%s><td>%d<td><div class=bar>",
		pe == digest->straggler ? " class=straggler" : "", pe);
	fprintf(file, "<i class=computing style=width:%.1f%%></i>", computing);
	fprintf(file, "<i class=communicating style=width:%.1f%%></i>", communicating);
	fprintf(file, "<i class=stalled style=width:%.1f%%></i></div>", stalled);
	fprintf(file, "<td>%.1f%%<td>%.1f%%<td>%.1f%%<td>%s<td>%s", computing, communicating,
		stalled, time_words(ours->waited_for).text, size_words(ours->bytes).text);
	if (digest->knows_queued)
		fprintf(file, "<td>%.1f%%", percent(ours->queued, ours->elapsed));
	putc('\n', file);
}

static void write_pes(FILE *file, const struct digest *digest)
{
	fputs("<h2>Where the time went</h2><p class=note>A PE computes outside the library. Inside, it communicates, or is stalled while it waits for other PEs.",
	      file);
	if (digest->knows_queued)
		fputs(" It can wait for a CPU during any of the three.", file);
	if (digest->straggler >= 0)
		fprintf(file, " The others waited most for PE %d, which is marked.",
			digest->straggler);
	fputs("<div class=pes><table><tr><th>PE<th>", file);
	fputs("<th><i class='key computing'></i>computing", file);
	fputs("<th><i class='key communicating'></i>communicating", file);
	fputs("<th><i class='key stalled'></i>stalled<th>others waited for it<th>moved", file);
	fputs(digest->knows_queued ? "<th>waited for a CPU\n" : "\n", file);
	for (int pe = 0; pe < digest->npes; pe++)
		write_pe(file, digest, pe);
	fputs("</table></div>\n", file);
}

static void write_histogram(FILE *file, const struct profile_entry *sum)
{
	uint64_t most = 0;

	for (int i = 0; i < PROFILE_BUCKETS; i++)
		most = max_u64(most, sum->histogram[i]);
	fputs("<td><div class=histogram>", file);
	for (int i = 0; i < PROFILE_BUCKETS; i++)
		fprintf(file, "<i style=height:%.0f%% title='from %s: %" PRIu64 "'></i>",
			sum->histogram[i] ? 8 + 0.92 * percent(sum->histogram[i], most) : 0,
			time_words(UINT64_C(1) << i).text, sum->histogram[i]);
	fputs("</div>\n", file);
}

static void write_entries(FILE *file, const struct digest *digest, bool regions)
{
	bool any = false;

	for (int i = 0; i < digest->nr_entries; i++) {
		const struct profile_entry *sum = &digest->entries[i].sum;

		if ((sum->kind == PROFILE_REGION) != regions)
			continue;
		if (!any)
			fprintf(file,
				"<h2>%s</h2><table><tr><th><th>calls<th>bytes<th>time<th>stalled<th>half under<th>99%% under<th class=text>latency, 1 ns to 34 s\n",
				regions ? "Regions" : "Routines");
		any = true;
		fputs("<tr>", file);
		text_cell(file, digest->entries[i].name);
		fprintf(file, "<td>%" PRIu64 "<td>%s<td>%s<td>%.0f%%<td>%s<td>%s", sum->calls,
			sum->bytes ? size_words(sum->bytes).text : "", time_words(sum->time).text,
			percent(sum->stalled, sum->time),
			time_words(digest_quantile(sum, 0.5)).text,
			time_words(digest_quantile(sum, 0.99)).text);
		write_histogram(file, sum);
	}
	if (any)
		fputs("</table>\n", file);
}

/* Each caller gets a line of its own. */
static void place_cell(FILE *file, struct site_words place)
{
	char *call = place.text;

	fputs("<td class=text>", file);
	for (char *link; call; call = link ? link + strlen(SITE_LINK) : NULL) {
		link = strstr(call, SITE_LINK);
		if (link)
			*link = '\0';
		fputs(call == place.text ? "" : "<div class=caller>from ", file);
		write_text(file, call);
		fputs(call == place.text ? "" : "</div>", file);
	}
}

static void write_sites(FILE *file, const struct digest *digest)
{
	if (!digest->nr_sites)
		return;
	fputs("<h2>Hottest call sites</h2><p class=note>They are sampled, so their times are estimates.<table>",
	      file);
	fputs("<tr><th class=text>place<th class=text>routine<th>time<th>share\n", file);
	for (int i = 0; i < digest->nr_sites; i++) {
		const struct site_digest *site = &digest->sites[i];

		fputs("<tr>", file);
		place_cell(file, site->place);
		text_cell(file, site->routine);
		fprintf(file, "<td>%s<td>%.1f%%\n", time_words(site->time).text,
			percent(site->time, digest->total.elapsed));
	}
	fputs("</table>\n", file);
}

static void write_cell(FILE *file, const struct profile_link *cell, uint64_t most, bool roomy)
{
	double heat = cell->bytes ? 8 + 0.92 * percent(cell->bytes, most) : 0;

	fprintf(file,
		"<td style='background:rgb(42 111 187/%.0f%%);color:%s' title='%" PRIu64
		" bytes in %" PRIu64 " operations'>%s",
		heat, heat > 60 ? "#fff" : "inherit", cell->bytes, cell->operations,
		roomy && cell->bytes ? size_words(cell->bytes).text : "");
}

static void write_map(FILE *file, const struct digest *digest)
{
	static struct profile_link cells[MAP_SIDE][MAP_SIDE];
	int bin = (digest->npes + MAP_SIDE - 1) / MAP_SIDE, side = (digest->npes + bin - 1) / bin;
	bool roomy = side <= 10;
	uint64_t most = 0;

	for (int from = 0; from < digest->npes; from++) {
		for (int to = 0; to < digest->npes; to++) {
			struct profile_link *cell = &cells[from / bin][to / bin];

			cell->bytes += digest_record(digest, from)->links[to].bytes;
			cell->operations += digest_record(digest, from)->links[to].operations;
			most = max_u64(most, cell->bytes);
		}
	}
	fprintf(file,
		"<h2>Traffic</h2><p class=note>What the row's PE put to, or got from, the column's. The darkest cell is %s.",
		size_words(most).text);
	if (bin > 1)
		fprintf(file, " Each row and column stands for %d PEs.", bin);
	fprintf(file, "<table class='map%s'><tr><th>", roomy ? " few" : "");
	for (int to = 0; to < side; to++)
		fprintf(file, "<th>%d", to * bin);
	for (int from = 0; from < side; from++) {
		fprintf(file, "\n<tr><th>%d", from * bin);
		for (int to = 0; to < side; to++)
			write_cell(file, &cells[from][to], most, roomy);
	}
	fputs("</table>\n", file);
}

void html_write(FILE *file, const struct digest *digest)
{
	const struct pe_digest *total = &digest->total;

	fprintf(file,
		"<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'><meta name=shmemdev-profile content=%d>\n<title>Profile of ",
		PROFILE_FORMAT_VERSION);
	write_text(file, digest->command);
	fprintf(file, "</title><style>\n%s</style>\n<h1>Profile of ", style);
	write_text(file, digest->command);
	if (!total->elapsed) {
		fputs("</h1><p>The profile is empty: no PE got through shmem_init.\n", file);
		return;
	}
	fprintf(file,
		"</h1><p class=note>%d PE%s for %s: %.0f%% computing, %.0f%% communicating, %.0f%% stalled. Times in the tables are sums over all PEs.\n",
		digest->npes, digest->npes == 1 ? "" : "s", time_words(digest->longest).text,
		percent(total->elapsed - total->library, total->elapsed),
		percent(total->library - total->stalled, total->elapsed),
		percent(total->stalled, total->elapsed));
	write_advice(file, digest);
	write_pes(file, digest);
	write_entries(file, digest, false);
	write_entries(file, digest, true);
	write_sites(file, digest);
	write_map(file, digest);
}
