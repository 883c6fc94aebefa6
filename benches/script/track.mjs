// What a consultant would write instead of using dvdelta: read a table into a Map, then judge one delta against it.
// It saves nothing, and times itself, so that Node's start is not held against it.
import { DynamicsWebApi } from "dynamics-web-api";

const { serverUrl, collection, key, compared, ignored, pageSize } = JSON.parse(process.argv[2]);
const api = new DynamicsWebApi({ serverUrl, dataApi: { version: "9.2" }, onTokenRefresh: async () => "token" });
const request = {
  collection,
  // The library turns a long URL into a $batch. Without $select, a wide table sends the same columns.
  select: compared.length < 100 ? [key, ...compared, ...ignored] : undefined,
  trackChanges: true,
  maxPageSize: pageSize,
  includeAnnotations: "OData.Community.Display.V1.FormattedValue,Microsoft.Dynamics.CRM.lookuplogicalname",
};

async function read(link, take) {
  const started = performance.now();
  for (;;) {
    const page = await api.retrieveMultiple(request, link);
    page.value.forEach(take);
    link = page.oDataNextLink;
    if (!link) return { deltaLink: page.oDataDeltaLink, seconds: (performance.now() - started) / 1000 };
  }
}

const snapshot = new Map();
const baseline = await read(undefined, (row) => snapshot.set(row[key], row));
const rows = snapshot.size;

const changes = [];
const delta = await read(baseline.deltaLink, (row) => {
  if (row["@odata.context"]?.endsWith("/$deletedEntity")) {
    changes.push({ kind: "deleted", before: snapshot.get(row.id) });
    snapshot.delete(row.id);
    return;
  }
  const before = snapshot.get(row[key]);
  // The library turns times into Date objects.
  const differing = before && compared.filter((column) => before[column]?.valueOf() !== row[column]?.valueOf());
  changes.push({ kind: !before ? "created" : differing.length ? "updated" : "unchanged", before, row, differing });
  snapshot.set(row[key], row);
});

const counts = { created: 0, updated: 0, deleted: 0, unchanged: 0 };
for (const { kind } of changes) counts[kind]++;
console.log(JSON.stringify({ rows, counts, baseline: baseline.seconds, delta: delta.seconds }));
