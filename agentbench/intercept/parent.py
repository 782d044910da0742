"""Lets a forked child hand its requests and refusals to the process that runs its case."""

from contextlib import closing, suppress
from urllib.parse import quote

from agentbench.channels import Refused
from agentbench.intercept.endpoint import LoopbackEndpoint
from agentbench.intercept.messages import REFUSED_HEADER, HttpResponse, end_to_end
from agentbench.intercept.scope import own_traffic
from agentbench.wire import Request, encode_body


def report_refusal(parent: LoopbackEndpoint, what: str) -> None:
    """Tell the parent, and wait until it has taken note. A parent with no case may not be listening."""
    from http.client import HTTPConnection, HTTPException

    with suppress(OSError, HTTPException), own_traffic(), closing(HTTPConnection(parent.authority)) as link:
        link.request("REPORT", quote(what), headers={"proxy-authorization": parent.authorization})
        link.getresponse().close()


def send_to_parent(parent: LoopbackEndpoint, request: Request) -> HttpResponse:
    """Have the parent answer the request, as a proxy would. Raises Refused."""
    from http.client import HTTPConnection, HTTPException

    link = HTTPConnection(parent.authority)
    headers = request.headers | {"proxy-authorization": parent.authorization}
    try:
        with own_traffic():
            link.request(request.method, request.url, encode_body(request.body), headers)
            real = link.getresponse()
    except (OSError, HTTPException):
        link.close()
        raise Refused("the offline guard refused a forked process's request: no case is running") from None
    if reason := real.getheader(REFUSED_HEADER):
        link.close()
        raise Refused(reason)
    return HttpResponse(real.status, end_to_end(real.getheaders()), iter(real.read1, b""), link.close)
