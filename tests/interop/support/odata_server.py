"""odatapy's in-memory service, behind the few Dataverse metadata answers that dvdelta needs.

Rows, writes, pages and deltas are all odatapy's own, and pass through untouched.
"""

import json
from wsgiref.simple_server import make_server

from odatapy.edm import csdl
from odatapy.server import OData
from odatapy.server.adapters import ODataWSGIApp
from odatapy.server.inmemory import InMemoryDataStore, InMemoryProcessor

ROOT = "/api/data/v9.2"

# Name, Dataverse type, and OData definition.
COLUMNS = [
    ("bikeid", "UniqueidentifierType", {"type": "Edm.Guid", "nullable": False}),
    ("name", "StringType", {"type": "Edm.String"}),
    ("colour", "StringType", {"type": "Edm.String"}),
    ("price", "DecimalType", {"type": "Edm.Decimal", "precision": 12, "scale": 2}),
    ("shelf", "StringType", {"type": "Edm.String"}),
]

TABLE = {
    "LogicalName": "bike",
    "EntitySetName": "bikes",
    "PrimaryIdAttribute": "bikeid",
    "PrimaryNameAttribute": "name",
    "ChangeTrackingEnabled": True,
}

METADATA = {
    f"{ROOT}/WhoAmI": {"UserId": "a7e5b311-40c2-ef11-8b21-000d3a11aa09"},
    f"{ROOT}/EntityDefinitions": {"value": [TABLE]},
    f"{ROOT}/EntityDefinitions(LogicalName='bike')/Attributes": {
        "value": [{"LogicalName": name, "AttributeTypeName": {"Value": kind}} for name, kind, _ in COLUMNS]
    },
}


class Model(csdl.CsdlAbstractEdmProvider):
    def get_schemas(self):
        properties = [csdl.CsdlProperty(name=name, **definition) for name, _, definition in COLUMNS]
        bike = csdl.CsdlEntityType(name="bike", key=[csdl.CsdlPropertyRef(name="bikeid")], properties=properties)
        sets = [csdl.CsdlEntitySet(name="bikes", type="Shop.bike")]
        container = csdl.CsdlEntityContainer(name="Shop", entity_sets=sets)
        return [csdl.CsdlSchema(namespace="Shop", entity_types=[bike], entity_container=container)]


def make_app():
    odata = OData.new_instance()
    handler = odata.create_handler(odata.create_service_metadata(Model()))
    handler.register(InMemoryProcessor(InMemoryDataStore()))
    service = ODataWSGIApp(handler, ROOT)

    def app(environ, start_response):
        answer = METADATA.get(environ["PATH_INFO"])
        if answer is None:
            return service(environ, start_response)
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(answer).encode()]

    return app


server = make_server("127.0.0.1", 0, make_app())
print(f"URL=http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
