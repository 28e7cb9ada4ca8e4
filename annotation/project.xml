{# The labelling config of a task's project. Slots are unrolled because Repeater's predictions fail validation. #}
<View className="arb">
  <Style>
    .arb { display: flex; gap: 16px; align-items: flex-start; }
    .arb-left { flex: 0 0 36%; min-width: 0; position: sticky; top: 0; max-height: calc(100vh - 190px); overflow: auto; }
    .arb-right { flex: 1; min-width: 0; }
    .arb-slot { border-top: 1px solid #8884; padding-bottom: 10px; }
    .arb h4, .arb h5 { margin: 6px 0 2px !important; overflow-wrap: anywhere; }
    .arb .lsf-choices { margin: 2px 0 6px !important; }
    .arb .arb-pair { display: flex; gap: 8px; }
    .arb .arb-box { flex: 1; min-width: 0; }
    .arb .arb-label { font-size: 11px; opacity: 0.7; }
    .arb pre, .arb pre span { font: 12px/1.4 "DejaVu Sans Mono", Menlo, Consolas, monospace !important; }
    .arb pre {
      tab-size: 4; white-space: pre !important;
      max-height: 250px; overflow: auto; margin: 0 0 4px; padding: 6px; background: #8881; border-radius: 4px;
    }
    .arb-left pre { white-space: pre-wrap !important; overflow-wrap: anywhere; max-height: 330px; }
    .arb-left .arb-facts { font-size: 13px; overflow-wrap: anywhere; }
    .arb .arb-added { background: #2ea04330; }
    .arb .arb-removed { background: #f8514930; }
    .arb .arb-number { opacity: 0.5; }
  </Style>
  <View className="arb-left">
    <Header size="4" value="{{ task.question }}"/>
    <Choices name="verdict" toName="query" choice="single-radio" showInline="true" required="true"
             requiredMessage="Choose a verdict.">
      {% for verdict in verdicts %}
      <Choice value="{{ verdict }}" hotkey="{{ loop.index }}"/>
      {% endfor %}
    </Choices>
    <HyperText name="query" value="$query" valueType="text" inline="true" selectionEnabled="false"/>
    <HyperText name="evidence" value="$evidence" valueType="text" inline="true" clickableLinks="true"
               selectionEnabled="false"/>
    <TextArea name="notes" toName="query" placeholder="Notes" rows="2" maxSubmissions="1" editable="true"
              showSubmitButton="false"/>
  </View>
  <View className="arb-right">
    {% for slot in range(slots) %}
    <View className="arb-slot">
      <Header size="5" value="$path_{{ slot }}"/>
      <Choices name="grade_{{ slot }}" toName="query" choice="single-radio" showInline="true">
        {% for grade in grades %}
        <Choice value="{{ grade }}"/>
        {% endfor %}
      </Choices>
      <HyperText name="code_{{ slot }}" value="$code_{{ slot }}" valueType="text" inline="true" selectionEnabled="false"/>
    </View>
    {% endfor %}
  </View>
</View>
