package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/barchart"
	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// A board is a dashboard. Its panels fill rows of 24 columns in order.
type board struct {
	name, title, about string
	panels             []panel
}

type panel = cog.Builder[dashboard.Panel]

// A caption is what every kind of panel has. Unit is one of Grafana's.
type caption struct{ title, unit, about string }

const (
	tag        = "lossybench"
	cellLegend = "{{workload}} n={{nodes}} {{transport}} {{cell}}"
)

var source = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

func (b board) build() (dashboard.Dashboard, error) { //nolint:staticcheck // Older Grafanas read only this schema.
	//nolint:staticcheck // Its successor's schema needs Grafana 12.
	builder := dashboard.NewDashboardBuilder("lossybench: "+b.title).
		Uid(tag+"-"+b.name).Description(b.about).Tags([]string{tag}).
		Refresh("5s").Time("now-30m", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("lossybench").Type(dashboard.DashboardLinkTypeDashboards).
			Tags([]string{tag}).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(runVariable()).
		WithVariable(variable("network", ofRun("trials_planned")))
	for _, label := range []string{"workload", "nodes", "transport"} {
		builder.WithVariable(variable(label, ofRun("trials_planned")).Multi(true).IncludeAll(true).AllValue(".*").
			Current(dashboard.VariableOption{
				Text:  dashboard.StringOrArrayOfString{String: new("All")},
				Value: dashboard.StringOrArrayOfString{String: new("$__all")},
			}))
	}
	if b.name == anyMetricBoard {
		builder.WithVariable(variable("metric", ofRun("metric")))
	}
	for _, p := range b.panels {
		builder.WithPanel(p)
	}
	built, err := builder.Build()
	for i, p := range built.Panels {
		p.Panel.Id = new(uint32(i + 1))
	}
	return built, err
}

// runVariable keeps Prometheus's order, since a dashboard opens on the first value.
func runVariable() *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder("run").Datasource(source).Sort(dashboard.VariableSortDisabled).
		Query(dashboard.StringOrMap{String: new("query_result(" + runsNewestFirst() + ")")}).Regex(`/run="(.*)"/`).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged)
}

func variable(label, selector string) *dashboard.QueryVariableBuilder {
	order := dashboard.VariableSortAlphabeticalAsc
	if label == "nodes" {
		order = dashboard.VariableSortNumericalAsc
	}
	return dashboard.NewQueryVariableBuilder(label).Datasource(source).Sort(order).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", selector, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged)
}

func query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Datasource(source).Expr(expr)
}

func legend() *common.VizLegendOptionsBuilder {
	return common.NewVizLegendOptionsBuilder().ShowLegend(true).
		DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)
}

// tooltip is spelt out because the SDK would write empty strings, not Grafana's defaults.
func tooltip() *common.VizTooltipOptionsBuilder {
	return common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)
}

func lastValue() *common.ReduceDataOptionsBuilder {
	return common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})
}

// plain replaces Grafana's default colours, which turn red above 80 of anything.
func plain() *dashboard.FieldColorBuilder {
	return dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor("blue")
}

func large(c caption) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(c.title).Description(c.about).Unit(c.unit).Datasource(source).
		Span(4).Height(4).Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).ColorScheme(plain()).ReduceOptions(lastValue())
}

// figure shows one number.
func figure(c caption, expr string) *stat.PanelBuilder {
	return large(c).WithTarget(query(expr).Instant())
}

// word shows one series' name.
func word(c caption, expr, legendFormat string) panel {
	return large(c).TextMode(common.BigValueTextModeName).WithTarget(query(expr).Instant().LegendFormat(legendFormat))
}

// alarm is a figure that should stay at zero.
func alarm(c caption, expr string) *stat.PanelBuilder {
	return figure(c, expr).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
			Steps([]dashboard.Threshold{{Color: "green"}, {Value: new(1.0), Color: "red"}}))
}

// overTime draws a line for each series.
func overTime(c caption, expr, legendFormat string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(c.title).Description(c.about).Unit(c.unit).Datasource(source).
		Span(12).Height(8).Min(0).Legend(legend()).Tooltip(tooltip()).
		WithTarget(query(expr).Range().Interval("2s").LegendFormat(legendFormat))
}

// distribution draws a histogram's buckets, over all picked cells.
func distribution(c caption, histogram string) panel {
	return bargauge.NewPanelBuilder().Title(c.title).Description(c.about).Unit(c.unit).Datasource(source).
		Span(12).Height(8).Min(0).Orientation(common.VizOrientationVertical).
		DisplayMode(common.BarGaugeDisplayModeBasic).ColorScheme(plain()).ReduceOptions(lastValue()).
		WithTarget(query(sumBy("le", result(histogram+"_bucket"))).Instant().
			Format(prometheus.PromQueryFormatHeatmap).LegendFormat("{{le}}"))
}

// bars draws a group of bars for each value of the labels in group, in order
// of node count, with a bar for each value of those in bar.
func bars(c caption, expr string, group, bar []string) *barchart.PanelBuilder {
	type options = map[string]any // The SDK has no types for transformations.
	return barchart.NewPanelBuilder().Title(c.title).Description(c.about).Unit(c.unit).Datasource(source).
		Span(12).Height(11).Min(0).Legend(legend()).Tooltip(tooltip()).
		WithTarget(query(joined(joined(withN(expr), "group", group...), "bar", bar...)).Instant().Format(prometheus.PromQueryFormatTable)).
		Transformations([]dashboard.DataTransformerConfig{
			{Id: "convertFieldType", Options: options{"conversions": []options{{"targetField": "nodes", "destinationType": "number"}}}},
			{Id: "sortBy", Options: options{"sort": []options{{"field": "nodes"}}}},
			{Id: "groupingToMatrix", Options: options{"rowField": "group", "columnField": "bar", "valueField": "Value", "emptyValue": "null"}},
		})
}

// byTransport puts the transports of each cell side by side.
func byTransport(c caption, expr string) panel {
	return bars(c, expr, []string{"workload", "n", "cell"}, []string{"transport"}).Orientation(common.VizOrientationHorizontal)
}

// byNodes puts the node count on the horizontal axis.
func byNodes(c caption, expr string) panel {
	return bars(c, expr, []string{"n"}, []string{"workload", "transport", "cell"}).Orientation(common.VizOrientationVertical)
}
