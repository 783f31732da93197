from xml.etree import ElementTree

from tests.plot.samples import with_calls, with_templates, with_topology


def test_the_notebook_view_says_where_each_template_is_and_keeps_its_name_as_text():
    name = '<img src="x">&amp;'
    plain = with_calls(with_topology("I" * 40), type_probability=0.9)
    prediction = with_templates(plain, (name, 21, 25, 0.35), ("1UBQ_A", 3, 10, 0.996))
    view = ElementTree.fromstring(prediction._repr_html_().replace("&nbsp;", " "))
    lines = dict(line.split() for line in "".join(view.find("pre").itertext()).splitlines())
    assert lines["template"] == "..aaaaaaaa..........bbbbb..............."
    heading = " ".join("".join(view.find("p").itertext()).split())
    assert f"a 1UBQ_A, 99.6% identical b {name}, 35.0% identical" in heading
    assert "type_probability 0.900; folded_regions 1..40" in heading
