"""audit.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slots import Slot
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_model import SiteReport
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.expectation import Expectation
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.node import judge_node
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.report import write_report
from lab.made_up_fleet import fleet

MARKUP = "</script><!--<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">$data"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Also checks that the page logs no error and loads nothing else."""
    page, noise = browser.new_page(), []
    page.on("pageerror", noise.append)
    page.on("console", noise.append)
    page.on("request", lambda request: request.is_navigation_request() or noise.append(request))

    def open_report(nodes):
        page.goto(f"file://{write_report(add_up(nodes, '2026-01-01T00:00:00Z'), tmp_path)['html']}")
        return page

    yield open_report
    page.close()
    assert noise == []


@pytest.fixture(scope="module")
def nodes():
    return [judge_node(name, result, Expectation(8)) for name, result in fleet(110)]


def hosts(page):
    return page.locator("tr.host > th").all_text_contents()


def test_the_overview_adds_up(show, nodes):
    page = show(nodes)
    assert page.inner_text("h1") == "852 of 872 GPUs in the pool"
    assert "The rest: 19 lost to faults, 1 held back on purpose." in page.inner_text("#subline")
    assert page.locator("#funnel strong").all_text_contents()[:4] == ["871", "869", "861", "852"]
    assert page.locator("#map span").count() == 110
    assert "Driver drift" in page.inner_text("#versions")


def test_problems_come_first_and_the_rest_on_request(show, nodes):
    page = show(nodes)
    assert hosts(page)[:6] == [node.host for node in nodes if node.state == "fault"]
    assert len(hosts(page)) == 100
    page.click("#more")
    assert len(hosts(page)) == 110


def test_it_sorts_by_keyboard(show, nodes):
    page = show(nodes)
    for first, order in (("gpu001", "ascending"), ("gpu110", "descending")):
        page.locator("#columns button").first.press("Enter")
        assert (hosts(page)[0], page.locator("#columns th").first.get_attribute("aria-sort")) == (first, order)


def test_it_filters_by_text_cause_state_and_map(show, nodes):
    page = show(nodes)
    page.fill("#search", nodes[20].gpus[3].uuid.upper())
    assert hosts(page) == ["gpu021"]
    assert "Remedy:" in page.inner_text(".details")
    page.get_by_role("button", name="discovery_failed").click()
    assert hosts(page) == ["gpu031"]
    page.locator("#legend button", has_text="Unreachable").click()
    assert hosts(page) == ["gpu050"]
    page.click("#map [data-host=gpu007]")
    assert hosts(page) == ["gpu007"]
    page.click("#clear")
    assert len(hosts(page)) == 100


def test_text_from_a_node_stays_text(show, host):
    host.crash_discovery()
    host.gpu.devices[0].name = host.gpu.driver.loaded_version = host.discovery.said = MARKUP
    page = show([judge_node(MARKUP, host.result())])
    assert (page.title(), page.locator("img").count(), hosts(page)) == ("GPU fleet audit", 0, [MARKUP])
    assert all(MARKUP in page.inner_text(part) for part in ("#causes", "#versions", ".details"))


def test_a_hand_built_host_shows_its_settings_and_variables_as_text(show, host):
    host.startd.settings = [Setting("START", MARKUP, MARKUP, MARKUP, 3, "POLICY:Desktop")]
    host.startd.site = SiteReport([Slot(0, True, False, 8, 1000, host.uuids[:1])], 8, 1000, host.uuids[1:])
    page = show([judge_node("gpu1", host.result()), judge_node("gpu2", {"unreachable": True})])
    assert page.inner_text("#suggestions pre").strip() == 'startd_gpu_exclude: ["0000:11:00.0"]'
    page.click("#suggestions button")
    details = page.inner_text(".details")
    assert "1 partitionable slot: 8 CPUs, 1000 MiB, 1 x NVIDIA H100" in details
    assert f"START\t{MARKUP}\t{MARKUP}, line 3, use POLICY:Desktop" in details
    assert (page.title(), page.locator("img").count(), hosts(page)) == ("GPU fleet audit", 0, ["gpu1"])


def test_a_fleet_that_does_not_answer_on_a_phone(show):
    page = show([judge_node("gpu1", {"unreachable": True, "msg": "down"})])
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.inner_text("h1") == "No host answered"
    assert page.evaluate("document.documentElement.scrollWidth") == 375
