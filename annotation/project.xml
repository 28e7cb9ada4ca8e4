{# The labelling config of a task's project. Slots are unrolled because Repeater's predictions fail validation. #}
<View className="arb">
  <Style>
    /* Label Studio's side panels list regions, of which these pages have none. */
    .lsf-sidepanels__wrapper, .lsf-tabs-panel { display: none !important; }
    .lsf-sidepanels { padding-left: 0 !important; padding-right: 0 !important; }
    /* The dialog that shows the guide leaves no room between cells or paragraphs. */
    [class*="modal"] td, [class*="modal"] th { padding: 3px 14px 3px 0; text-align: left; vertical-align: top; }
    [class*="modal"] p, [class*="modal"] table, [class*="modal"] h2 { margin: 8px 0; }
    .arb { display: flex; gap: 16px; align-items: flex-start; }
    .arb-left { flex: 0 0 38%; min-width: 0; position: sticky; top: 0; max-height: calc(100vh - 180px); overflow: auto; }
    .arb-right { flex: 1; min-width: 0; }
    .arb-slot { border-top: 1px solid #8884; padding-bottom: 10px; }
    .arb-slot sup, .arb-slot .lsf-hint { display: none; }
    .arb h4, .arb h5 { margin: 6px 0 2px !important; overflow-wrap: anywhere; }
    .arb-left h3 { font-size: 17px !important; line-height: 1.3 !important; }
    .arb .lsf-choices { margin: 2px 0 6px !important; }
    .arb .arb-boxes { display: grid; grid-template-columns: 1fr 1fr; }
    .arb .arb-boxes .ant-form-item { margin-bottom: 4px; }
    .arb .arb-pair { display: flex; gap: 8px; }
    .arb .arb-box { flex: 1; min-width: 0; }
    .arb .arb-box + .arb-box { flex: 1.5; }
    .arb .arb-label { font-size: 11px; opacity: 0.7; overflow-wrap: anywhere; }
    .arb pre, .arb pre span { font: 12px/1.4 "DejaVu Sans Mono", Menlo, Consolas, monospace !important; }
    .arb pre {
      tab-size: 2; white-space: pre-wrap !important; overflow-wrap: anywhere;
      max-height: 250px; overflow: auto; margin: 0 0 4px; padding: 6px; background: #8881; border-radius: 4px;
    }
    .arb-left pre { max-height: 330px; }
    /* However many files are given, the first file to grade stays in sight. */
    .arb .arb-given { max-height: 230px; overflow: auto; }
    .arb .arb-given pre { max-height: none; }
    .arb .arb-facts { font-size: 13px; overflow-wrap: anywhere; }
    .arb .arb-warning { padding: 4px 8px; margin-bottom: 4px; font-size: 13px; background: #e69f0038; overflow-wrap: anywhere; }
    .arb .arb-added { background: #2ea04330; }
    .arb .arb-removed { background: #f8514930; }
    .arb .arb-number { opacity: 0.5; }
    .arb .arb-cut { background: #e69f0038; }
  </Style>
  <View className="arb-left">
    <Header size="4" value="{{ task.question }}"/>
    <Choices name="verdict" toName="query" choice="single-radio" showInline="true" required="true"
             requiredMessage="Choose a verdict.">
      {% for verdict in verdicts %}
      <Choice value="{{ verdict }}" hotkey="{{ loop.index }}"/>
      {% endfor %}
    </Choices>
    <View className="arb-boxes">
      <TextArea name="notes" toName="query" placeholder="Notes" rows="2" editable="true"
                showSubmitButton="false"/>
      <TextArea name="more_gold" toName="query" placeholder="More gold: paths that have no slot, one a line" rows="2"
                editable="true" showSubmitButton="false"/>
    </View>
    <HyperText name="evidence" value="$evidence" valueType="text" inline="true" clickableLinks="true"
               selectionEnabled="false"/>
    <HyperText name="query" value="$query" valueType="text" inline="true" selectionEnabled="false"/>
  </View>
  <View className="arb-right">
    <HyperText name="change" value="$change" valueType="text" inline="true" selectionEnabled="false"/>
    {% for slot in range(slots) %}
    <View className="arb-slot">
      <Header size="5" value="$path_{{ slot }}"/>
      <Choices name="grade_{{ slot }}" toName="query" choice="single-radio" showInline="true"
               requiredMessage="Grade the files first. Only a file that you grade as gold is gold.">
        {# A choice with no key of its own is given a letter, so that stray typing would regrade files. No keyboard has this one. #}
        {% for grade in grades %}
        <Choice value="{{ grade }}" hotkey="ctrl+alt+shift+f19"/>
        {% endfor %}
      </Choices>
      <HyperText name="code_{{ slot }}" value="$code_{{ slot }}" valueType="text" inline="true" selectionEnabled="false"/>
    </View>
    {% endfor %}
  </View>
</View>
