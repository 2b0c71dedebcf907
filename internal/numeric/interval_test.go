package numeric_test

import (
	"fmt"

	"github.com/usher/usher/internal/numeric"
)

// Student's t with 3 degrees of freedom is 3.182, and the standard error here is 0.6455.
func ExampleMeanInterval() {
	interval := numeric.MeanInterval([]float64{1, 2, 3, 4})
	fmt.Printf("%.3f ±%.3f, tenfold %.2f\n", interval.Mean, interval.HalfWidth(), interval.Scaled(10))
	fmt.Println(numeric.MeanInterval([]float64{7, 7}))
	// Output:
	// 2.500 ±2.054, tenfold {25.00 4.46 45.54}
	// {7 7 7}
}
